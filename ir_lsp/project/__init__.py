"""The files of a project: their identities, texts and syntax trees."""
