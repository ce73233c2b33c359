"""From overrides to finished run folders. Lightning is imported only once a job's config has passed its checks."""
