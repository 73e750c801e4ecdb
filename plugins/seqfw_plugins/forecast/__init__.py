"""Forecasts of series of numbers."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("head", "forecast", ".head:Forecast", "Continues a series of numbers", task=".task:ForecastTask"),
        Registration("head", "forecast-1", ".first_release:FirstForecast", task=".task:ForecastTask", listed=False),
        Registration("reader", "series", ".reader:SeriesReader", "A table of numbers in time order"),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))


@hookimpl
def seqfw_migrations() -> list[str]:
    return [".migrations:migrate"]
