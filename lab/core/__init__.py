"""What every layer needs: errors, atomic files, the cache, typed settings and vectors."""
