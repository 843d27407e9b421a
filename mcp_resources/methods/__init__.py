"""One function per JSON-RPC method, for every transport and revision."""
