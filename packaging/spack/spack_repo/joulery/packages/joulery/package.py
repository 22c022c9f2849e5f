from pathlib import Path

from spack.package import depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Joulery(CMakePackage):
    """Tells how much energy a job uses, where it goes, and how to get the same work from less."""

    # The checkout that this recipe is in.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT")

    version("main", branch="main")

    variant(
        "pages", default=True, description="Reports and the portal's pages; needs npm's registry"
    )
    variant("cluster", default=False, description="The controller, the agent and Slurm's plugin")
    variant("portal", default=False, description="joulery serve")
    variant("redfish", default=False, description="Power from BMCs over HTTP")

    depends_on("c", type="build")
    depends_on("cmake@3.16:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("help2man", type="build")
    depends_on("npm", type="build", when="+pages")

    depends_on("cminpack+shared~blas")
    depends_on("elfutils")
    depends_on("glib@2.56:")
    depends_on("jansson@2.11:")
    depends_on("libcsv")
    depends_on("netlib-lapack")
    depends_on("zlib-api")

    depends_on("curl", when="+cluster")
    depends_on("curl", when="+redfish")
    depends_on("munge", when="+cluster")
    depends_on("slurm", type="build", when="+cluster")
    depends_on("bubblewrap", type="run", when="+portal")
    depends_on("libseccomp", when="+portal")
    depends_on("libsodium", when="+portal")
    for server in ("+cluster", "+portal"):
        depends_on("libmicrohttpd", when=server)
        depends_on("sqlite@3.24:", when=server)

    def cmake_args(self) -> "list[str]":
        parts = ("pages", "cluster", "portal", "redfish")
        return [self.define_from_variant(f"JOULERY_{part.upper()}", part) for part in parts]
