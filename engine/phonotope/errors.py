"""The errors that a user can act on."""


class InputError(ValueError):
    """Bad input. The message names the cause and is fit to show as it stands."""


class MissingPluginError(InputError):
    """A name that no installed plugin provides."""
