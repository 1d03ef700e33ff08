"""Where the working folder keeps what a user made. Unlike results and the cache, none of it can be made again."""

from pathlib import Path

USER_DATA = Path("earmark-data")
