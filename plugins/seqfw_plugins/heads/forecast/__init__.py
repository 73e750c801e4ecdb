from seqfw_plugins.heads.forecast.head import Forecast

__all__ = ["Forecast"]
