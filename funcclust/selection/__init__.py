"""The choices that a fit makes for the user: k, and which curves are wild."""
