"""Why a period alarmed: what broke, where and since when. It runs only after an alarm, and asks no model."""
