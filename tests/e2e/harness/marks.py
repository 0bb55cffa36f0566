"""Ways to tell whether a guest still has the memory and the disk that it should have."""

from harness.waiting import scaled

# The disk is read past the guest's cache, which is memory.
_READ = "cat /dev/shm/mark; echo; dd if=mark iflag=direct bs=4096 status=none"

# Counts in memory and on the disk at once, and exits if the two ever disagree. They would if a
# guest ran twice from one moment on one disk, or if memory and disk came from different moments.
_WITNESS = """
import itertools, mmap, os, time
disk = os.open("witness", os.O_RDWR | os.O_CREAT | os.O_DIRECT)
block = mmap.mmap(-1, 4096)
for count in itertools.count():
    block[:8] = count.to_bytes(8)
    os.pwrite(disk, block, 0)
    if count == 0:
        print("counting", flush=True)
    time.sleep(0.1)
    os.preadv(disk, [block], 0)
    assert int.from_bytes(block[:8]) == count
    os.utime("/dev/shm/witness")
"""


def mark(sandbox, text):
    """Writes a word to memory and to the disk."""
    sandbox.output(f"printf {text} >/dev/shm/mark; printf {text} >mark; sync mark")


def marks(sandbox):
    """The words in memory and on the disk; "" for one that is missing."""
    memory, disk = sandbox.run(_READ).stdout.decode().split("\n")
    return memory, disk


def check_mark(sandbox, text):
    assert marks(sandbox) == (text, text)


def start_witness(sandbox):
    """It carries on in the sandbox's snapshots and children."""
    sandbox.output(["touch", "/dev/shm/witness"])
    return sandbox.spawn(["python3", "-c", _WITNESS], until=b"counting")


def check_mark_and_witness(sandbox, text):
    """Waits for the witness to compare memory and disk once more."""
    script = f"""
        : >/dev/shm/asked; {_READ}
        until [ /dev/shm/witness -nt /dev/shm/asked ]; do sleep 0.05; done
    """
    result = sandbox.run(script, timeout=f"{scaled(30):g}s")
    assert result.stdout.decode().split("\n") == [text, text]
    assert result.outcome == ("exited", 0), "the witness is gone, or saw memory and disk disagree"
