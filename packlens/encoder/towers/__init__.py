"""The pretrained networks: finding, converting and running them."""
