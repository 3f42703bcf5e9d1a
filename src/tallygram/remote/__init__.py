"""Object stores, behind local stand-ins."""
