"""Checks that what `cmake --install` makes still works after it is moved."""

from gantry_testing.cases import ScratchCase
from gantry_testing.commands import run
from gantry_testing.places import BUILD, SOURCE
from trees import check_find_package, check_main_job, check_pkg_config


class Install(ScratchCase):
    def test_the_tree_works_after_a_move(self):
        scratch = self.folder
        first, tree = scratch / "first", scratch / "moved"

        def install(component):
            run("cmake", "--install", BUILD, "--prefix", first, "--component", component)

        install("runtime")
        files = [path.relative_to(first) for path in first.rglob("*") if path.is_file()]
        kinds = {(str(path.parent), path.suffix) for path in files}
        assert kinds == {
            ("lib", ".so"),
            ("lib/gantry-cuda", ".1"),
            ("share/gantry/licenses", ".txt"),
        }
        install("tools")
        install("development")
        # The engine is optional.
        embedder = ["-S", SOURCE / "test/install/embedder", f"-DCMAKE_PREFIX_PATH={first}"]
        run("cmake", "-GNinja", "-B", scratch / "no-engine", *embedder)
        install("engine")
        first.rename(tree)

        linked = [*tree.glob("bin/*"), *tree.glob("libexec/*"), *tree.glob("lib/*.so")]
        texts = [path.read_text() for path in [*tree.rglob("*.cmake"), *tree.rglob("*.pc")]]
        texts += [line for line in run("readelf", "-d", *linked).splitlines() if "PATH" in line]
        for folder in (BUILD, SOURCE, first):
            assert not [text for text in texts if str(folder) in text], folder

        check_main_job(tree / "bin/gantry-run", tree)
        check_main_job(tree / "bin/gantry-run", tree, "--target=rocm")
        assert f"{tree}/lib\n" in run(tree / "bin/gantry-info")

        passed = check_find_package(
            scratch / "embedder", f"-DCMAKE_PREFIX_PATH={tree}", "-DGANTRY_BUILD_CPU_DEVICE=ON"
        )
        assert {"apfloat-static", "engine", "kernels-static", "rocm-shared"} <= passed, passed

        # The static components share their state, such as whether there is a timeline.
        timeline = scratch / "timeline.json"
        run(scratch / "embedder/capi/capi-async-static", env={"GANTRY_TRACE": str(timeline)})
        assert '"await value"' in timeline.read_text()

        env = {"PKG_CONFIG_PATH": str(tree / "lib/pkgconfig")}
        assert check_pkg_config(scratch, "Kernels.c", "gantry-cuda-static", env) == set()
        assert check_pkg_config(scratch, "Async.c", "gantry-async-runtime", env) == {
            "libmlir_async_runtime"
        }
        assert check_pkg_config(scratch, "Engine.c", "gantry-engine", env) == {
            "libgantry_mlir_engine"
        }
