"""The whole system's figures, as a store counts them and as clients get them."""

from pydantic import BaseModel, Field


class Status(BaseModel):
    budget_left: int
    budget_spent: int
    policy_version: int
    trusted: bool = Field(description="Whether that version has earned trust.")
    pinned: bool
    dialogues: int
    open_dialogues: int
    student_turns: int
    teacher_turns: int
    fallback_turns: int
    takeover_turns: int
    shadow_turns: int
    shadow_agreed: int
    teacher_seconds: float
    success: float | None = Field(description="Over the last 100 outcomes.")
    one_sided: bool = Field(description="The last outcomes are too alike to be learned from.")
