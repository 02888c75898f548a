"""The choices that a fit makes for the user: the view, k, and which curves are wild."""
