"""The dashboard, in the classic format: the newer one that the SDK prefers imports into recent Grafanas only."""

import warnings

warnings.filterwarnings("ignore", "Prefer using dashboardv2", DeprecationWarning)
