"""This machine's clock."""

import time
from datetime import datetime

from dreamstore.core.time import from_ms


class SystemClock:
    def now(self) -> datetime:
        return from_ms(time.time_ns() // 1_000_000)
