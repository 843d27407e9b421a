# The checks that need a feature which this package does not offer. Every other one must pass,
# and the suite fails if one of these starts to.
server:
  # Progress: a call has one JSON reply, with no stream before it.
  - tools-call-with-progress:tools-call-with-progress

  # Logging: the site's log stays on the site.
  - logging-set-level:logging-set-level
  - tools-call-with-logging:tools-call-with-logging
  - server-stateless:sep-2575-server-no-log-without-loglevel # Needs a tool that logs.

  # Sampling: the server never asks the client's model for anything.
  - tools-call-sampling:tools-call-sampling
  - server-stateless:sep-2575-server-rejects-undeclared-capability # Needs a tool that samples.
  - server-stateless:sep-2575-missing-capability-http-400 # The same tool.

  # Elicitation: the server never asks the person for anything.
  - tools-call-elicitation:tools-call-elicitation
  - elicitation-sep1034-defaults:elicitation-sep1034-general
  - elicitation-sep1330-enums:elicitation-sep1330-general
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream # Needs a tool that elicits.

  # Input-required results, by which 2026-07-28 asks for elicitation, sampling and roots.
  - input-required-result-basic-elicitation:sep-2322-elicitation-incomplete
  - input-required-result-basic-list-roots:sep-2322-list-roots-incomplete
  - input-required-result-basic-sampling:sep-2322-sampling-incomplete
  - input-required-result-capability-check:sep-2322-respect-client-capabilities
  - input-required-result-ignore-extra-params:sep-2322-ignore-unexpected-params
  - input-required-result-missing-input-response:sep-2322-missing-response-rerequests
  - input-required-result-multi-round:sep-2322-multi-round-r1
  - input-required-result-multiple-input-requests:sep-2322-multiple-inputs-incomplete
  - input-required-result-non-tool-request:sep-2322-non-tool-incomplete
  - input-required-result-request-state:sep-2322-request-state-incomplete
  - input-required-result-result-type:sep-2322-result-type-included
  - input-required-result-tampered-state:sep-2322-reject-tampered-state
