"""The 784-1024-1024-2048-10 network of Srivastava et al. (2014), Table 9."""

from collections import OrderedDict

from torch import nn


def build(classes: int) -> nn.Module:
    return nn.Sequential(
        OrderedDict(
            flatten=nn.Flatten(),
            fc1=nn.Linear(784, 1024),
            relu1=nn.ReLU(),
            fc2=nn.Linear(1024, 1024),
            relu2=nn.ReLU(),
            fc3=nn.Linear(1024, 2048),
            relu3=nn.ReLU(),
            head=nn.Linear(2048, classes),
        )
    )
