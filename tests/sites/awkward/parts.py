from django.utils.decorators import async_only_middleware


@async_only_middleware
def async_only(get_response):
    async def middleware(request):
        user = await request.auser()
        response = await get_response(request)
        response["X-Seen"] = str(user.is_authenticated)
        return response

    return middleware


class ReplicaRouter:
    def db_for_read(self, model, **hints):
        return "replica"

    def db_for_write(self, model, **hints):
        return "default"

    def allow_relation(self, one, two, **hints):
        return True
