"""What a map says about itself."""

from flipmap.errors import OPTION
from flipmap.store.maps import MapRecord
from flipmap.wording import counted


def description(record: MapRecord) -> str:
    epochs = counted(record.epochs, "epoch")
    part = "the sentence encoder" if record.full else "a head on the sentence encoder"
    match record.kind:
        case "quick":
            return f"Quick map: the top of the model was trained for {epochs}."
        case "full":
            return f"Full map: the whole model was fine-tuned for {epochs}."
        case "refit":
            refits = counted(record.epochs, "refit")
            return f"Refit map: the model, averaged with {refits} of it on random halves of the rows."
        case "proxy" if record.with_model:
            return f"Proxy map: the model, averaged with {part} as that was trained for {epochs}."
        case "proxy":
            return f"Proxy map: the model has no vectors, so {part} was trained for {epochs} in its place."
    return f"Imported map: {epochs} of your own training{', with gaps' if record.recorded_epochs else ''}."


def notes(record: MapRecord, relabelled: int) -> list[str]:
    found = []
    if record.recorded_epochs:
        found.append(
            f"Only the epochs {', '.join(map(str, record.recorded_epochs))} are there, and the map is made "
            "from those alone. Add the other files, if they exist."
        )
    if record.kind == "proxy" and not record.with_model:
        found.append(
            "An earlier Flipmap made this map, and its regions are those of the proxy alone, whatever your "
            f"model answers. Make it again with {OPTION.fresh} to take the model into account."
        )
    if relabelled:
        found.append(
            f"{counted(relabelled, 'label was', 'labels were')} changed after the map was made. "
            "Make it again to train on the present labels."
        )
    return found
