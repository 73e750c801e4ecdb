"""From each token's vector to its tag."""
