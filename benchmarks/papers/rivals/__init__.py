"""The papers' comparison methods. Each scores every row of a `Coded` table, higher if odder."""
