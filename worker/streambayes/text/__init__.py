"""From documents to a sparse matrix of features. Pure."""
