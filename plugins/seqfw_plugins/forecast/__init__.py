"""Forecasts of series of numbers."""

from pathlib import Path

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration(
            "head",
            "forecast",
            "seqfw_plugins.forecast.head:Forecast",
            "Continues a series of numbers",
            task="seqfw_plugins.forecast.task:ForecastTask",
        ),
        Registration(
            "reader", "series", "seqfw_plugins.forecast.reader:SeriesReader", "A table of numbers in time order"
        ),
        Registration(
            "head",
            "forecast-1",
            "seqfw_plugins.forecast.first_release:FirstForecast",
            task="seqfw_plugins.forecast.task:ForecastTask",
            listed=False,
        ),
        Registration("verb", "read_series", "seqfw_plugins.forecast.series.series:read_series"),
    ]


@hookimpl
def seqfw_recipes() -> list[Path]:
    return sorted(Path(__file__).with_name("recipes").glob("*.toml"))


@hookimpl
def seqfw_migrations() -> list[str]:
    return ["seqfw_plugins.forecast.migrations:migrate"]
