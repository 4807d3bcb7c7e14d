"""For modules that have yet to move to psygnal's Signal and to `messages`."""

from psygnal import SignalInstance as Event

from phonotope_app.state.messages import Message, Messages

__all__ = ["Event", "Message", "Messages"]
