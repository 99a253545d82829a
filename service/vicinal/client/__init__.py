"""The Python client, which users import as `vicinal.Client`.

`connection`, `bodies`, `batches` and `classifying` speak plain JSON and import neither pydantic
nor numpy until the data calls for them, so the command line can classify a row without the wait.
`Client` adds the server's own schemas on top, a file for each kind of resource.
"""
