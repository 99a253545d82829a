"""The OpenAPI document, its writer, and the settings of the SDKs that are made from it."""
