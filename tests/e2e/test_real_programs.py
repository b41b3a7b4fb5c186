"""Real programs give the same output and files as in a plain run."""
import shutil

import pytest

from harness import ROOT

MAKEFILE = """
objects = $(patsubst %.c,%.o,$(wildcard base/*.c))
CPPFLAGS = -I. -D_GNU_SOURCE
all: $(objects)
\t$(CC) -shared -o libbase.so $^
\tsha256sum $^ libbase.so
%.o: %.c
\t$(CC) $(CPPFLAGS) -fPIC -c -o $@ $<
"""

PIPELINES = r"""
set -o pipefail
seq 50000 | sort -r | gzip | gunzip | awk '{ sum += $1 } END { print sum }'
yes | head -n 1; echo "${PIPESTATUS[@]}"
diff <(echo a) <(echo b); echo $?
coproc cat; echo round trip >&"${COPROC[1]}"; read -r line <&"${COPROC[0]}"; echo "$line"
exec 7>seven; (echo here >&7) & wait $!; exec 7>&-; cat seven
trap 'echo trapped' USR1; kill -USR1 $$
sh -c 'kill -TERM $$'; echo $?
ls /proc/self/fd; grep -E '^(Sig(Blk|Ign|Cgt)|Threads)' /proc/self/status; ulimit -a; umask
env | grep -vE '^(LO2S_|LD_PRELOAD=)' | sort
exit 3
"""

GIT = """
set -e
export GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.org,DATE='2020-01-01 00:00Z'}
rm -rf first second
git init -q -b main first
cp -r base first
git -C first add .
git -C first commit -q -m First
git clone -q --no-local first second
git -C second repack -q -a -d --threads=2
git -C second fsck
git -C second grep --threads=4 -c include
git -C second log --stat
"""

PYTHON = """
import multiprocessing, subprocess, concurrent.futures

def square(number):
    return number * number

if __name__ == "__main__":
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(method, sum(pool.map(square, range(1000))))
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        print(*threads.map(lambda n: subprocess.check_output(["expr", str(n), "+", "1"]), range(8)))
    print(subprocess.run("exit 4", shell=True).returncode)
"""

JAVA = """
import java.nio.file.*;
import java.util.stream.*;

public class Main {
    static String nothing;

    public static void main(String[] arguments) throws Exception {
        System.out.println(LongStream.range(0, 1000000).parallel().boxed()
                .collect(Collectors.summingLong(n -> n % 7)));
        try {
            nothing.length();
        } catch (NullPointerException expected) {
            System.out.println("the JVM has handled its SIGSEGV");
        }
        Files.writeString(Path.of("java.dat"), "from Java\\n");
        System.out.println(new ProcessBuilder("cat", "java.dat").inheritIO().start().waitFor());
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        System.exit(6);
    }
}
"""

GO = """
package main

%s
import ("fmt"; "os"; "os/exec"; "runtime")

func main() {
    sums := make(chan int)
    for i := 0; i < 8; i++ {
        go func() {
            runtime.LockOSThread()
            sum := 0
            for n := 0; n < 10000000; n++ { sum += n %% 7 }
            sums <- sum
        }()
    }
    for i := 0; i < 8; i++ { runtime.GC(); fmt.Println(<-sums) }
    output, err := exec.Command("echo", "child").Output()
    fmt.Println(string(output), err)
    os.Exit(8)
}
"""


def compare(box, record, *command, status=0):
    """Returns the names of the processes in the trace."""
    plain = box.run(*command)
    assert plain.status == status and plain.stdout
    result = record(*command, status=status)
    assert result.stdout == plain.stdout
    assert result.stderr.startswith(plain.stderr)
    return {group.name for group in result.trace.definitions.location_groups}


@pytest.fixture
def sources(box):
    for folder in "base", "arch":
        shutil.copytree(ROOT / folder, box.folder / folder)
    (box.folder / "base").chmod(0o777)


@pytest.mark.usefixtures("sources")
def test_parallel_make(box, record):
    (box.folder / "Makefile").write_text(MAKEFILE)
    assert {"make", "cc1", "as"} <= compare(box, record, "make", "-j4", "-B", "-s")


def test_bash_pipelines(box, record):
    assert {"sort", "gzip", "yes"} <= compare(box, record, "bash", "-c", PIPELINES, status=3)


@pytest.mark.usefixtures("sources")
def test_git(box, record):
    assert "git" in compare(box, record, "bash", "-c", GIT)


def test_python(box, record):
    (box.folder / "main.py").write_text(PYTHON)
    assert {"python3", "expr"} <= compare(box, record, "python3", "main.py")


def test_java(box, record):
    (box.folder / "Main.java").write_text(JAVA)
    assert box.run("javac", "-J-XX:TieredStopAtLevel=1", "Main.java").status == 0
    assert {"java", "cat"} <= compare(box, record, "java", "Main", status=6)


@pytest.mark.parametrize("linking", ["static", "dynamic"])
def test_go(box, record, public_folder, linking):
    (box.folder / "main.go").write_text(GO % ('import "C"' if linking == "dynamic" else ""))
    cache = public_folder / "go-cache"
    cache.mkdir(exist_ok=True)
    cache.chmod(0o777)
    assert box.run("go", "build", "main.go", env={"GOCACHE": cache}).status == 0
    # A static program cannot load the library, so the shell that starts it does.
    assert "main" in compare(box, record, "sh", "-c", "./main; exit", status=8)
