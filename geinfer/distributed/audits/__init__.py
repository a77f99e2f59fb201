"""The checks for leakage that work on partitioned data."""
