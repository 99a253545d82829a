"""What every route shares. Parts of Litestar are passed over here, each for a reason.

Times are CPU time a request with Litestar 2.25, whose empty handler takes 36 µs.

- Dependencies: three that do nothing add 190 µs. `route` passes `access`, `query` and `body`.
- Its router and error middleware: `shortcut.py` takes `classify` past them.
- Guards: one that does nothing adds 22 µs. The key is checked in a hook, which adds none.
- Its `headers` and responses add 11 µs to `Call.header` and `Reply`.
- Its parsing claims no memory while a body arrives, holds the GIL, and lets unknown or repeated
  parameters pass.
- Its streams would not keep a download's claim and threads, or end one that stalls.
- `sync_to_thread` queues all accounts together, and cannot tell work that its client has hung up.
- Middleware runs after routing, and so misses a 404 or 405. The Prometheus plugin adds 50 µs.
- Its static files ignore `If-None-Match`, and its `OPTIONS` allows only GET on a path with DELETE.
- Its OpenAPI document drops discriminators, the bounds of optional fields, and `if` and `not`.
"""
