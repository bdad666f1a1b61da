"""The help desk of a bike-hire scheme, as a Pydantic AI agent. `python agent.py` starts a chat."""

from typing import Literal

from pydantic_ai import Agent

agent = Agent("openai:gpt-5.4-mini", instructions="You help the riders of a city's hire bikes.")


@agent.tool_plain
def station_status(station: str) -> str:
    """Look at a station.

    Args:
        station: Its name, such as Mill Road.
    """
    return f"{station} has 4 bikes and 9 free docks."


@agent.tool_plain
def hold(station: str) -> str:
    """Place a hold.

    Args:
        station: Its name, such as Mill Road.
    """
    return f"Bike 212 waits for you at {station} for 15 minutes."


@agent.tool_plain
def flag(bike: int, part: Literal["brakes", "tyre", "chain", "lights"]) -> str:
    """Raise a flag.

    Args:
        bike: The number on its frame.
        part: The part concerned.
    """
    return f"A mechanic will see to the {part} of bike {bike}."


if __name__ == "__main__":
    agent.to_cli_sync()
