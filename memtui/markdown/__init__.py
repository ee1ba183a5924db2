"""Reading and line-by-line editing of the Markdown that stores share: headers, links and indexes."""
