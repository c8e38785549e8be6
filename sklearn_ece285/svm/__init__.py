"""Support vector machines with a certified duality gap."""

from ._classifier import HingeLossSVC
from ._cross_validation import HingeLossSVCCV
from ._functions import hinge_loss_and_gradient, hinge_loss_svc

__all__ = ["HingeLossSVC", "HingeLossSVCCV", "hinge_loss_and_gradient", "hinge_loss_svc"]
