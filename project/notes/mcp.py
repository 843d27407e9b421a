from mcp_resources import ModelResource, ResourceURI, prompt, register
from mcp_resources.policies import Owner, SignedIn, Where
from project.notes.models import Note, Project


@register(Project)
class ProjectResource(ModelResource):
    description = "The garden projects that you are a member of."
    fields = ["name", "slug", "notes"]
    policy = Owner("members")
    title_field = "name"
    search_fields = ["name"]


@register(Note)
class NoteResource(ModelResource):
    description = "Your own notes, and those shared in your projects."
    uri = "notes://projects/{project__slug}/notes/{pk}"
    fields = ["title", "body", "shared", "project", "updated_at"]
    policy = Owner("owner") | (Where(shared=True) & Owner("project__members"))
    title_field = "title"
    search_fields = ["title", "body"]


@prompt(policy=SignedIn())
def review_note(request, uri: ResourceURI, concern: str = "clarity") -> str:
    """Review this note."""
    return f"Review the attached note for {concern}. Suggest the three most useful changes."
