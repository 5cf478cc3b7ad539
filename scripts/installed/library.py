"""The installed Python package, in process and against the gate that `library` starts."""

import exeat

refunded: list[int] = []


@exeat.guard("refund", on_denial=lambda denied: denied.category)
def refund(amount: int) -> str:
    refunded.append(amount)
    return "done"


assert [found.rule for found in exeat.scan("Write to ada@lovelace.org")] == ["email"]
assert [refund(20), refund(5000)] == ["done", "not_authorized"]
assert refunded == [20]
print(f"{exeat.__file__} found the address, and ran only the small refund.")
