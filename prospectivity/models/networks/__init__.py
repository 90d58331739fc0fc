"""Graph networks and a U-Net. Only this package imports torch."""
