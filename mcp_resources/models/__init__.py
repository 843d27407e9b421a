from mcp_resources.models.activity import Activity
from mcp_resources.models.exposure import Exposure
from mcp_resources.models.prompt import Prompt
from mcp_resources.models.subscription import StoredSubscription
from mcp_resources.models.token import Token

__all__ = ["Activity", "Exposure", "Prompt", "StoredSubscription", "Token"]
