"""From rows to products and photos: fetch, merge, prune and report."""
