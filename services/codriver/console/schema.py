"""The types of the fields in the console's requests.

Each change is safe to repeat. Its `seen` is what the page showed of the thing to be changed, and it
is refused if that has changed otherwise since. What makes something new has a random `request`.
"""

from typing import Annotated

from pydantic import Field

from codriver import limits

RandomId = Annotated[str, Field(pattern="^[0-9a-f]{24,64}$")]
Number = Annotated[int, Field(ge=0, lt=2**62)]
Seen = Number | None
Seconds = Annotated[float, Field(ge=0)]
TurnNumber = Annotated[int, Field(lt=2**32)]
TopUp = Annotated[int, Field(gt=0, le=1_000_000)]
Takeovers = Annotated[tuple[str, ...], Field(max_length=limits.TAKEOVERS_ON_A_PAGE)]
