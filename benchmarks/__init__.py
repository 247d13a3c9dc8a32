# Before numpy and torch, as in the command and the worker, since it sets how their threads wait.
import lungworkup  # noqa: F401
