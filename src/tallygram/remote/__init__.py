"""Object stores, behind local copies."""
