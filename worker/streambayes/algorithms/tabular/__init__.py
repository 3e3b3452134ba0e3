"""`mixed` and `binned`, for attributes that are measurements."""
