"""Distortions."""


class Distortion: ...


class ExpectedDistortion: ...


class CoresetError: ...
