"""Packages in the store: their paths, those with no other folder, and other processes."""

import shutil

from bindings.python_project import MODULE, PythonProject, manual_blocks
from serving import Server, without_network_settings
from support import BACKEND_ROWS, flip


class Paths(PythonProject):
    def setUp(self) -> None:
        super().setUp()
        self.put("weights/small", b"small")
        self.pin_backend()

    def test_every_pinned_file_has_one(self) -> None:
        self.put("unpinned", b"")
        self.python("""
            with gpu_sidecar.open(registry, "stage") as backend:
                for file in "libb.so", "weights/small":
                    path = backend.path(file)
                    assert is_stored(path) and path.endswith("/" + file)
                    assert open(path, "rb").read() == open("stage/" + file, "rb").read()
                assert is_mapped(backend.path("libb.so"))
                for file in "unpinned", "weights", "", "../libb.so", "libb.so\\0":
                    assert refusal(backend.path, file).status == "usage"
            assert refusal(backend.path, "libb.so").status == "usage"
            """)

    def test_a_change_to_the_installed_folder_reaches_only_a_load_in_place(self) -> None:
        self.python("""
            stored = gpu_sidecar.open(registry, "stage")
            in_place = gpu_sidecar.open(registry, "stage", Options(in_place=True))
            open("stage/weights/small", "w").write("SMALL")
            assert stored.file("weights/small") == b"small"
            assert refusal(in_place.file, "weights/small").status == "integrity-failed"
            assert refusal(gpu_sidecar.open, registry, "stage").status == "integrity-failed"
            """)

    def test_a_load_in_place_makes_no_store(self) -> None:
        self.assertEqual(self.python("""
            print(gpu_sidecar.open(registry, "stage", Options(in_place=True)).path("libb.so"))
            """), str(self.stage / "libb.so"))
        self.assertFalse(self.store.exists())

    def test_a_relative_store_starts_at_the_working_folder(self) -> None:
        self.python(f"""
            import pathlib
            stage = os.path.abspath("stage")
            os.chdir("{self.store.parent}")
            for store in "text", pathlib.Path("object"):
                pending = gpu_sidecar.open_in_background([(registry, stage)], Options(store=store))
                assert pending.result().path("libb.so").startswith(os.path.abspath(store) + "/")
            """)
        self.assertFalse(self.store.exists())


class WithoutADirectory(PythonProject):
    def setUp(self) -> None:
        super().setUp()
        self.env = without_network_settings(self.env)
        server = Server(self.dist)
        self.addCleanup(server.close)
        self.url = server.url
        self.library("stage/libb.so", "backend.c")
        self.pin(*BACKEND_ROWS, f'SIDECAR_URL("{server.url}")')
        self.sidecar("pack", "--release")
        shutil.rmtree(self.stage)

    def test_each_call_needs_a_fetch_first(self) -> None:
        self.python(f"""
            def in_background(registry):
                return gpu_sidecar.open_in_background([(registry, None)]).result()
            for call in gpu_sidecar.open, gpu_sidecar.verify, in_background:
                assert refusal(call, registry).status == "package-missing"
            absent = "{self.url}absent.zip"
            assert refusal(gpu_sidecar.fetch, registry, mirrors=absent).status == "download-failed"
            assert gpu_sidecar.fetch(registry).downloaded_bytes > 0
            assert gpu_sidecar.fetch(registry, None).downloaded_bytes == 0
            gpu_sidecar.verify(registry)
            second = gpu_sidecar.open_first([(registry, "absent"), (registry, None)])
            assert [error.status for error in second.skipped] == ["package-missing"]
            for backend in gpu_sidecar.open(registry), in_background(registry), second:
                assert is_stored(backend.path("libb.so"))
                assert backend.function("b_answer", c_int)() == 42
            """)

    def test_a_chosen_store(self) -> None:
        self.python(f"""
            os.chdir("{self.store.parent}")
            gpu_sidecar.fetch(registry, store="chosen")
            assert refusal(gpu_sidecar.open, registry).status == "package-missing"
            gpu_sidecar.verify(registry, None, Options(store="chosen"))
            backend = gpu_sidecar.open(registry, options=Options(store="chosen"))
            assert backend.path("libb.so").startswith(os.path.abspath("chosen") + "/")
            """)
        self.assertFalse(self.store.exists())

    def test_a_fetch_repairs_a_damaged_package(self) -> None:
        self.python("gpu_sidecar.fetch(registry)")
        library, = self.store.rglob("libb.so")
        library.chmod(0o644)
        flip(library)
        self.python("""
            for call in gpu_sidecar.open, gpu_sidecar.verify:
                assert refusal(call, registry).status == "integrity-failed"
            gpu_sidecar.fetch(registry)
            gpu_sidecar.open(registry)
            """)

    def test_the_manual_s_example(self) -> None:
        example, = [block for block in manual_blocks("python") if "fetch(" in block]
        self.assertRegex(self.python(example.replace("libsquare", "libb")),
                         f"^{self.store}/.*/libb.so$")


class Extensions(PythonProject):
    def setUp(self) -> None:
        super().setUp()
        self.put("data", b"data")
        self.pin_extension()

    def test_a_module_s_file_has_the_package_around_it_even_after_the_close(self) -> None:
        self.python(f"""
            with gpu_sidecar.open(registry, "stage") as backend:
                module = backend.import_module("_square")
                assert module.__file__ == module.__spec__.origin == backend.path("{MODULE}")
            del backend
            assert prune() == ["in-use"]
            assert is_stored(module.__file__)
            assert open(os.path.dirname(module.__file__) + "/data").read() == "data"
            """)
        self.assertEqual(self.python("print(*prune())"), "removed")

    def test_the_same_package_from_another_place_gives_the_same_module(self) -> None:
        self.python(f"""
            first, *others = (
                gpu_sidecar.open(registry, "stage", options).import_module("_square")
                for options in (None, Options(in_place=True), Options(store="{self.store}-2")))
            assert others == [first, first]
            """)

    def test_a_forked_child_keeps_the_package_that_its_parent_has_closed(self) -> None:
        self.python("""
            backend = gpu_sidecar.open(registry, "stage")
            closed, tell = os.pipe()
            if os.fork() == 0:
                os.close(tell)
                os.read(closed, 1)
                assert backend.import_module("_square").square(3) == 9
                assert open(backend.path("data")).read() == "data"
                sys.exit()
            backend.close()
            assert prune() == ["in-use"]
            os.close(tell)
            assert os.wait()[1] == 0 and prune() == ["removed"]
            """)

    def test_a_forked_child_s_close_leaves_its_parent_the_package(self) -> None:
        self.python("""
            backend = gpu_sidecar.open(registry, "stage")
            if os.fork() == 0:
                sys.exit(backend.close())
            assert os.wait()[1] == 0 and prune() == ["in-use"]
            assert backend.import_module("_square").square(3) == 9
            """)

    def test_workers_that_start_together_make_one_copy(self) -> None:
        self.python("""
            import multiprocessing
            def work(registry, options):
                with gpu_sidecar.open(registry, "stage", options) as backend:
                    path = backend.import_module("_square").__file__
                    return path, os.stat(path).st_ino
            if __name__ == "__main__":
                for method in "fork", "spawn", "forkserver":
                    store = os.environ["XDG_CACHE_HOME"] + "/" + method
                    with multiprocessing.get_context(method).Pool(3) as pool:
                        (path, _), = set(pool.starmap(work, [(registry, Options(store=store))] * 3))
                    assert path.startswith(store + "/")
            """)
