from oauth2_provider import apps


class Config(apps.DOTConfig):
    """Installs the toolkit, for its tables. Only the tests beside this turn OAuth on."""
