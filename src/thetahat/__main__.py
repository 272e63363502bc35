"""The `thetahat` program. It imports next to nothing until Ctrl-C can be answered without a traceback."""

import gc
import signal
import sys


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects and no garbage; collecting it costs a tenth of a small job
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    try:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
            signal.signal(signal.SIGINT, interrupt)
        from thetahat import cli

        cli.main(prog_name="thetahat")
    except (KeyboardInterrupt, Exception):
        # A library that is interrupted while it loads may raise something else, such as ImportError.
        if not interrupted:
            raise
        sys.exit("\nAborted!")
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # all that is left is to remove temporary files
        gc.freeze()  # or the exit would go through every object once more


if __name__ == "__main__":
    main()
