"""``python -m funcclust``."""

from funcclust.cli import main

if __name__ == "__main__":
    main()
