"""The resources, prompts and tools that the suite's scenarios ask a server for."""

import wave
from io import BytesIO

import PIL.Image

from mcp_resources import (
    Audio,
    Embedded,
    Image,
    ToolError,
    notify_prompts_changed,
    notify_tools_changed,
    prompt,
    resource,
    tool,
)
from mcp_resources.policies import Policy, Public


def pixel():
    PIL.Image.new("RGB", (1, 1), "red").save(file := BytesIO(), "PNG")
    return file.getvalue()


def silence():
    with wave.open(file := BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16))
    return file.getvalue()


class Switch(Policy):
    """A caller is told of a changed list only if it really differs."""

    allow_anonymous = True
    on = False

    def has_access(self, request, model):
        return self.on


extra_tool, extra_prompt = Switch(), Switch()


@resource("test://static-text", policy=Public())
def static_text(request):
    """A text."""
    return "This is the content of the static text resource."


@resource("test://static-binary", policy=Public(), mime_type="image/png")
def static_binary(request):
    """A picture."""
    return pixel()


@resource("test://watched-resource", policy=Public())
def watched(request):
    """Something to subscribe to."""
    return "Watched."


@resource("test://example-resource", policy=Public())
def example(request):
    """Something for a prompt to embed."""
    return "Embedded resource content for testing."


@resource("test://template/{id}/data", policy=Public())
def templated(request, id: str):
    """Data by its id."""
    return {"id": id, "templateTest": True, "data": f"Data for ID: {id}"}


@prompt(policy=Public())
def test_simple_prompt(request):
    """No arguments."""
    return "This is a simple prompt for testing."


@prompt(policy=Public())
def test_prompt_with_arguments(request, arg1: str, arg2: str):
    """Two arguments."""
    return f"Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"


@prompt(policy=Public())
def test_prompt_with_embedded_resource(request, resourceUri: str):
    """A resource as the argument."""
    return [Embedded(resourceUri), "Please process the embedded resource above."]


@prompt(policy=Public())
def test_prompt_with_image(request):
    """A picture and a text."""
    return [Image(pixel()), "Please analyze the image above."]


@prompt(policy=extra_prompt)
def switched_prompt(request):
    """Comes and goes."""
    return "Switched on."


@tool(policy=Public())
def test_simple_text(request):
    """A text."""
    return "This is a simple text response for testing."


@tool(policy=Public())
def test_image_content(request):
    """A picture."""
    return Image(pixel())


@tool(policy=Public())
def test_audio_content(request):
    """A sound."""
    return Audio(silence())


@tool(policy=Public())
def test_embedded_resource(request):
    """A resource."""
    return Embedded("test://embedded-resource", "This is an embedded resource content.")


@tool(policy=Public())
def test_multiple_content_types(request):
    """A text, a picture and a resource."""
    data = Embedded(
        "test://mixed-content-resource", '{"test":"data","value":123}', "application/json"
    )
    return ["Multiple content types test:", Image(pixel()), data]


@tool(policy=Public())
def test_error_handling(request):
    """Always fails."""
    raise ToolError("This tool intentionally returns an error for testing")


@tool(policy=extra_tool)
def switched_tool(request):
    """Comes and goes."""


@tool(policy=Public())
def test_trigger_tool_change(request):
    """Adds or removes a tool."""
    extra_tool.on = not extra_tool.on
    notify_tools_changed()


@tool(policy=Public())
def test_trigger_prompt_change(request):
    """Adds or removes a prompt."""
    extra_prompt.on = not extra_prompt.on
    notify_prompts_changed()
