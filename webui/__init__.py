"""The Flask site: pages and JSON API."""
