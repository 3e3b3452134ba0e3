"""A real Redis server as a child process."""

import shutil
from pathlib import Path

from streambayes.demo.conda import conda_program
from streambayes.demo.processes import LOOPBACK, Server


def redis_8() -> Path:
    return conda_program("redis-server 8.*", "redis-server")


def any_redis() -> Path:
    """The redis-server on the PATH, or failing that conda-forge's."""
    installed = shutil.which("redis-server")
    return Path(installed) if installed else redis_8()


class RedisProcess(Server):
    """Redis on a free loopback port, saving nothing unless told to.

    `options` are lines of redis.conf, such as "maxmemory 10mb". They are read again at every start.
    """

    ready_line = "Ready to accept connections"

    def __init__(self, *options: str, program: Path | None = None) -> None:
        super().__init__("Redis")
        self.options = list(options)
        self.program = program or any_redis()
        self.url = f"redis://{self.address}"

    def prepare(self) -> list[str]:
        lines = [f"bind {LOOPBACK}", f"port {self.port}", f'dir "{self.folder}"', 'save ""', *self.options]
        config = self.folder / "redis.conf"
        config.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return [str(self.program), str(config)]
