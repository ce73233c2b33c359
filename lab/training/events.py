"""A TensorBoard event file. Each event is written at once, so there is no thread to flush and a kill loses nothing."""

import html
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.summary.writer.record_writer import RecordWriter

from lab.core import storage


class Events:
    def __init__(self, folder: Path, first_step: int = 0) -> None:
        """Start a file that replaces whatever earlier ones in the folder say from `first_step` on."""
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        self.file = folder / f"events.out.tfevents.{seconds}.{nanoseconds:09}"  # read in the order of their names
        self._write(file_version="brain.Event:2")
        self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        self._write(step=step, summary=Summary(value=[{"tag": tag, "simple_value": x} for tag, x in values.items()]))

    def text(self, title: str, text: str, step: int) -> None:
        literal = f"<pre>{html.escape(text, quote=False)}</pre>"  # anything else is read as Markdown
        tensor = {"dtype": "DT_STRING", "string_val": [literal.encode(errors="replace")]}
        self._for_plugin({"plugin_name": "text"}, step, tag=title, tensor=tensor)

    def hparams(self, values: Mapping[str, Any]) -> None:
        # Only the session's start. With an experiment summary too, one run would decide the columns of all.
        data = HParamsPluginData()
        for key, value in values.items():
            if type(value) in (int, float):
                data.session_start_info.hparams[key].number_value = value
            elif value is not None:
                data.session_start_info.hparams[key].string_value = str(value).encode(errors="replace").decode()
        plugin = {"plugin_name": "hparams", "content": data.SerializeToString()}
        self._for_plugin(plugin, 0, tag="_hparams_/session_start_info")

    def _for_plugin(self, plugin: dict[str, Any], step: int, **value: Any) -> None:
        self._write(step=step, summary=Summary(value=[{"metadata": {"plugin_data": plugin}, **value}]))

    def _write(self, **fields: Any) -> None:
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with self.file.open("ab") as file:
                RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
        except OSError as error:
            raise storage.unwritable(self.file, error) from error
