"""The search for regimes: which views show gaps between the runs, and how many groups those part."""
